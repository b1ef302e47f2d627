"""From detections in any views to tracked 3d skeletons."""
