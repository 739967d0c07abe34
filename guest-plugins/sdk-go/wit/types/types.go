// Package types has the generic types of the generated bindings.
package types

// The tags of an Option and of a Result.
const (
	OptionNone, OptionSome = 0, 1
	ResultOk, ResultErr    = 0, 1
)

// Option is a value that may be absent.
type Option[T any] struct {
	value   T
	present bool
}

// Some is an Option with a value.
func Some[T any](value T) Option[T] { return Option[T]{value, true} }

// None is an Option without one.
func None[T any]() Option[T] { return Option[T]{} }

// Get returns the value, and whether there is one.
func (o Option[T]) Get() (T, bool) { return o.value, o.present }

// Some returns the value, or the zero value.
func (o Option[T]) Some() T { return o.value }

// Tag is OptionSome or OptionNone.
func (o Option[T]) Tag() uint8 {
	if o.present {
		return OptionSome
	}
	return OptionNone
}

// Result is a value or a failure.
type Result[T, E any] struct {
	value   T
	failure Option[E]
}

// Ok is a Result with a value.
func Ok[T, E any](value T) Result[T, E] { return Result[T, E]{value: value} }

// Err is a Result with a failure.
func Err[T, E any](failure E) Result[T, E] { return Result[T, E]{failure: Some(failure)} }

// Ok returns the value.
func (r Result[T, E]) Ok() T { return r.value }

// Err returns the failure.
func (r Result[T, E]) Err() E { return r.failure.value }

// Tag is ResultOk or ResultErr.
func (r Result[T, E]) Tag() uint8 { return r.failure.Tag() }

// Tuple2 is a pair.
type Tuple2[A, B any] struct {
	F0 A
	F1 B
}
