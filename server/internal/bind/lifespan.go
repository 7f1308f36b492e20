package bind

import (
	"context"
	"fmt"
	"reflect"
)

// BeginLifespans runs the lifespans in the order given, each after those that it needs.
func (b *Binder) BeginLifespans(ctx context.Context) error {
	for _, p := range b.lifespans {
		if _, err := b.beginLifespan(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (b *Binder) beginLifespan(ctx context.Context, p *provider) (_ reflect.Value, err error) {
	p.value, err = b.life.once(ctx, p, func() (reflect.Value, func(error) error, error) {
		return b.apply(ctx, p.fn, b.beginLifespan, nil)
	})
	if err != nil {
		return p.value, fmt.Errorf("lifespan %s: %w", p.fn.label, err)
	}
	return p.value, nil
}

// EndLifespans runs their cleanups with an outcome, and returns that or the first failure.
func (b *Binder) EndLifespans(outcome error) error { return b.life.close(outcome, b.Logger) }

// Lifespan returns the value of a type, if a lifespan provides it.
func (b *Binder) Lifespan(t reflect.Type) (reflect.Value, bool) {
	p := b.providers[t]
	if p == nil || !p.lifespan {
		return reflect.Value{}, false
	}
	return p.value, true
}
