"""Serving strangers, with no widgets: limits, workers, storage, the GPU and the endpoint."""
