"""Sphinx configuration."""

import skbss

project = "skbss"
copyright = "2027, the skbss developers"
version = release = skbss.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates"]
default_role = "literal"
autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "subsection_order": [
        f"../examples/{task}" for task in ("biomedical", "audio", "choosing", "other", "course")
    ],
    "within_subsection_order": "FileNameSortKey",
    "capture_repr": ("_repr_html_",),  # audio players and tables that end a cell
    "write_computation_times": False,
}

html_theme = "pydata_sphinx_theme"
html_title = "skbss"
html_sidebars = {"benchmarks": []}  # its table needs the width
html_show_sourcelink = False
