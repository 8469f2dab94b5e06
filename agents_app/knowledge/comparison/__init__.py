"""The panel on a change's Review page: which past questions would now find something else."""
