from heatline.analysis.selection import select as select  # until tests/cluster/test_merge.py imports it from there
