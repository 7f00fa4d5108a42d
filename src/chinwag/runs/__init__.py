"""What every long run needs: a journal, a budget and a scheduler."""
