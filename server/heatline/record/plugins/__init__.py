"""What takes part in a run beside the recorder."""
