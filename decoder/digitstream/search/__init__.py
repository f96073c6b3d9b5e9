"""Token-passing Viterbi search. It sees arcs and scores, not spellings or audio."""
