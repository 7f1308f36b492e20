package drive

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/mcpfunc/mcpfunc/bench/workload"
)

type operation func(ctx context.Context, turn int) error

// operation has checks that are cheap, since they count towards every client's CPU.
func (c Client) operation(name workload.Name) operation {
	switch name {
	case workload.Document:
		want := workload.Prose(workload.DocumentSize)
		return func(ctx context.Context, _ int) error {
			text, err := c.Document(ctx)
			return verdict(text == want, err)
		}
	case workload.Tools:
		var want []string
		for _, tool := range workload.Catalog() {
			want = append(want, tool.Name)
		}
		slices.Sort(want)
		return func(ctx context.Context, _ int) error {
			names, err := c.ToolNames(ctx)
			slices.Sort(names)
			return verdict(slices.Equal(names, want), err)
		}
	default:
		return func(ctx context.Context, turn int) error {
			args := workload.AddArgs{A: 1965, B: turn}
			sum, err := c.Add(ctx, args)
			return verdict(sum == workload.Add(args), err)
		}
	}
}

func verdict(right bool, err error) error {
	if err == nil && !right {
		return errors.New("the answer is wrong")
	}
	return err
}

// SumOf reads a result that a library has decoded as a map, at less cost than decoding it again.
func SumOf(structured any) (workload.Sum, error) {
	members, _ := structured.(map[string]any)
	switch sum := members["sum"].(type) {
	case float64:
		return workload.Sum{Sum: int(sum)}, nil
	case json.Number:
		whole, err := sum.Int64()
		return workload.Sum{Sum: int(whole)}, err
	}
	return workload.Sum{}, errors.New("the result has no sum")
}

// Names returns the name of each tool.
func Names[Tool any](tools []Tool, name func(Tool) string) []string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = name(tool)
	}
	return names
}
