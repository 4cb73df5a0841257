.PHONY: bench-merge

# Merges and summarises synthetic parts of 10,000 and 100,000 ranks.
bench-merge:
	go test -run '^$$' -bench SyntheticMergeAndSummary -benchtime 1x ./tests
