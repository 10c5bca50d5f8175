"""Mathematics of convolutive mixtures. Spectra are (n_frequencies, n_channels, n_frames)."""
