package scoria

// lazy is a fact that is fetched when it is first asked for.
type lazy[T any] struct {
	value T
	known bool
}

func (l *lazy[T]) get(read func() T) T {
	if !l.known {
		l.value, l.known = read(), true
	}
	return l.value
}

func (l *lazy[T]) of(id uint32, read func(uint32) T) T {
	return l.get(func() T { return read(id) })
}

// lazyMap loads each value when its key is first looked up.
type lazyMap[K comparable, V any] map[K]V

func (m *lazyMap[K, V]) get(key K, read func(K) V) V {
	value, known := (*m)[key]
	if !known {
		if *m == nil {
			*m = lazyMap[K, V]{}
		}
		value = read(key)
		(*m)[key] = value
	}
	return value
}
