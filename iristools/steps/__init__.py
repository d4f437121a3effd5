"""What each command does: its algorithms joined to files, through the one parallel map."""
