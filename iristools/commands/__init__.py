"""What each verb does: the API joined to files, through the one parallel map."""
