from heatline.present.changes import *  # noqa: F403 - until viewer/comparison_document.py imports it from there
