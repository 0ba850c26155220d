"""What there is to see in a run, worked out once for any screen or report. Nothing here draws."""
