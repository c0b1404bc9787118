"""What operators see and do with jobs in Temporal: outcomes, cancelling, and parking a failing job."""
