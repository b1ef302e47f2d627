"""What the command line must know before it loads the pipeline."""

DEFAULT_POLICY = "scout"  # among fixed cameras
