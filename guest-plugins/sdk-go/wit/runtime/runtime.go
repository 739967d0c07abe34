// Package runtime gives the generated bindings, and the host, memory on Go's heap.
package runtime

import (
	"runtime"
	"unsafe"
)

const (
	// After the host has sent this many bytes, the collector is given a chance to start.
	nudgeAfter = 1 << 20
	// Only an allocation above 32 KiB always makes the runtime consider a collection.
	nudgeBytes = 33 << 10
)

var (
	// What the host wrote holds pointers that the collector cannot see, until it has been lifted.
	incoming      runtime.Pinner
	incomingBytes uintptr
	nudge         []byte

	// The WASI adapter takes 64 KiB for its stack and as much for its state. It does so while Go's
	// runtime starts, before there is a heap.
	adapterMemory [(128 << 10) / 8]uint64
	adapterUsed   uintptr
)

// Allocate returns zeroed memory that stays in place until the pinner lets it go.
func Allocate(pinner *runtime.Pinner, size, _ uintptr) unsafe.Pointer {
	// No type of the component model is aligned to more than eight bytes.
	memory := unsafe.Pointer(unsafe.SliceData(make([]uint64, size/8+1)))
	pinner.Pin(memory)
	return memory
}

// Unpin lets go of all that the host has sent. Every export calls it.
func Unpin() {
	incoming.Unpin()
	if incomingBytes >= nudgeAfter {
		incomingBytes, nudge = 0, make([]byte, nudgeBytes)
	}
}

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseMonotonicClock(paused bool)

// The host may not be called while it is allocating, and Go's allocator reads both clocks: the wall
// clock when a collection ends, and the monotonic one when the heap grows. A pinned goroutine neither
// starts a collection nor helps with one, and a paused clock is answered by the WASI adapter.
//
//go:wasmexport cabi_realloc
func allocateForHost(old unsafe.Pointer, oldSize, align, size uintptr) unsafe.Pointer {
	procPin()
	pauseMonotonicClock(true)
	memory := Allocate(&incoming, size, align)
	pauseMonotonicClock(false)
	procUnpin()
	incomingBytes += size
	copy(unsafe.Slice((*byte)(memory), size), unsafe.Slice((*byte)(old), oldSize))
	return memory
}

//go:wasmexport cabi_realloc_adapter
func allocateForAdapter(_ unsafe.Pointer, _, _, size uintptr) unsafe.Pointer {
	words := adapterMemory[adapterUsed : adapterUsed+(size+7)/8]
	adapterUsed += uintptr(len(words))
	return unsafe.Pointer(&words[0])
}
