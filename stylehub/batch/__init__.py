"""From files to files with one style: a folder, a cluster's worth of folders, a video."""
