.PHONY: bench-cures

# Gives the time that each cure saves, beside the time that its finding claims.
bench-cures:
	go test -run '^$$' -bench Cures -benchtime 1x ./tests -engine inprocess
