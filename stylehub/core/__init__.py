"""What every method shares: its record, its parameters, planning a run and compositing."""
