"""Where a job's results go, and how they replace earlier ones without a loss."""
