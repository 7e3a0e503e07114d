"""Random work and faults on real servers, judged by a checker that knows only the history."""
