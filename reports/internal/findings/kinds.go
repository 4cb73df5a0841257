package findings

import (
	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

func isSystemCall(p *digest.Path) bool { return p.Layer == profile.LayerPOSIX }

func isSystemRead(p *digest.Path) bool { return isSystemCall(p) && p.Op == profile.OpRead }

func isSystemWrite(p *digest.Path) bool { return isSystemCall(p) && p.Op == profile.OpWrite }

// isOwnTransfer is true for the program's own call, even from a callback of H5Literate.
func isOwnTransfer(p *digest.Path) bool {
	return p.IsDataTransfer() && p.Ancestor((*digest.Path).IsDataTransfer) == nil
}

// byLayer holds a piece of advice for each interface that a program may be using.
type byLayer map[string]string

// at picks the advice for the outermost layer on a path that has any.
func (advice byLayer) at(p *digest.Path) string {
	chosen := advice[profile.LayerPOSIX]
	for ; p != nil; p = p.Parent {
		if own, ok := advice[p.Layer]; ok {
			chosen = own
		}
	}
	return chosen
}
