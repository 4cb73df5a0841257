package page

import (
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// Mark puts ~ before an estimated figure.
func Mark(estimated bool, figure string) string {
	if estimated {
		return "~" + figure
	}
	return figure
}

// Calls writes a path's count, marked if it is estimated.
func Calls(counters *digest.Counters) string {
	return Mark(counters.Estimated, text.Count(counters.Calls))
}

// Bytes writes a size that may be unknown, or a lower bound.
func Bytes(bytes int64, someUnknown bool) string {
	switch {
	case !someUnknown:
		return text.Bytes(bytes)
	case bytes == 0:
		return "unknown"
	}
	return "≥" + text.Bytes(bytes)
}

// Read writes the bytes that were read.
func Read(t digest.Traffic) string { return Bytes(t.Read, t.UnknownReads > 0) }

// Written writes the bytes that were written.
func Written(t digest.Traffic) string { return Bytes(t.Written, t.UnknownWrites > 0) }

// Bandwidth writes that of a file, dataset or group. It is empty where it cannot be told.
func Bandwidth(u *digest.Usage) string {
	if _, known := u.Bandwidth(); !known {
		return ""
	}
	return Mark(u.BusyEstimated() || u.Approximate, text.Rate(u.Read+u.Written, u.Busy))
}

// Place is a file, and the object in it if there is one.
func Place(file, object string) string {
	if object == "" || file == "" {
		return file + object
	}
	return file + ", object " + object
}
