package scoria

// The nodes' columns outlive a call. Each mirror is brought up to date on its first use in a call.
// That is also how the host learns that the answer depends on it, so a mirror that is not needed
// must stay untouched.

import (
	"scoria.sh/scoria/internal/call"
	nodes "scoria.sh/scoria/wit/scoria_plugin_nodes"
)

// Pods may choose which labels are read, so the mirror starts afresh once it has this many.
const mostTextColumns = 64

// nodeSpecs holds until a node is added, removed or edited.
type nodeSpecs struct {
	revision            uint64
	present, cordoned   lazy[[]uint32]
	names               lazy[[]string]
	taints              lazy[nodes.TaintColumn]
	allocatable         lazyMap[string, []float64]
	labels, annotations lazyMap[string, textColumn]
}

type textColumn struct {
	rows   []uint32
	values []string
}

func (c textColumn) at(row uint32) string {
	if id := c.rows[row]; id != 0 {
		return c.values[id-1]
	}
	return ""
}

var (
	keptSpecs                nodeSpecs
	keptUsage                lazyMap[uint32, []float64]
	specsSerial, usageSerial uint64
)

func specs() *nodeSpecs {
	if specsSerial != call.Serial {
		specsSerial = call.Serial
		revision := nodes.Revision().Revision
		if revision != keptSpecs.revision || len(keptSpecs.labels)+len(keptSpecs.annotations) > mostTextColumns {
			keptSpecs = nodeSpecs{revision: revision}
		}
	}
	return &keptSpecs
}

func labelColumn(key string) textColumn {
	return specs().labels.get(key, func(key string) textColumn {
		return textColumn{nodes.Label(key), nodes.LabelValues(key)}
	})
}

func annotationColumn(key string) textColumn {
	return specs().annotations.get(key, func(key string) textColumn {
		return textColumn{nodes.Annotation(key), nodes.AnnotationValues(key)}
	})
}

func requestedColumn(resource string) []float64 {
	if usageSerial != call.Serial {
		usageSerial = call.Serial
		cells, tracked := nodes.UsageChanges().Get()
		if !tracked {
			clear(keptUsage)
		}
		for _, cell := range cells {
			if column, held := keptUsage[cell.Resource]; held {
				column[cell.Node] = cell.Requested
			}
		}
	}
	return keptUsage.get(ResourceID(resource), nodes.Requested)
}
