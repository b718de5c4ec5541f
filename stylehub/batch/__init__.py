"""From files to files with one style: one, a folder, or a cluster's worth of folders."""
