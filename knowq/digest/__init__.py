"""The digest job: notes leave the buffer and become a traced increment."""
