package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

func (sn *session) call(ctx context.Context) error {
	arguments, err := sn.toolArguments(ctx)
	if err != nil {
		return err
	}
	result, err := sn.client.CallTool(ctx, sn.operand, arguments, client.OnProgress(sn.status.progress), client.Whole())
	switch {
	case err != nil:
		return err
	case sn.json:
		err = sn.out.json(result)
	case !result.IsError:
		err = sn.out.toolResult(result)
	}
	if result.IsError {
		return errors.Join(errors.New(cmp.Or(client.Text(result), "the tool failed")), err)
	}
	return err
}

// toolArguments leaves it to the server to refuse a tool or a key that it does not know.
func (sn *session) toolArguments(ctx context.Context) (map[string]json.RawMessage, error) {
	var input property
	for tool, err := range sn.client.Tools(ctx, client.Meta(protocol.Meta{protocol.MetaWhole: true})) { // with those that search would find
		if err != nil {
			return nil, err
		}
		if tool.Name == sn.operand {
			input = parseSchema(tool.InputSchema)
			break
		}
	}
	arguments := map[string]json.RawMessage{}
	for _, p := range sn.pairs {
		value, ok := input.member(p.key).encode(p.values)
		if !ok {
			return nil, usagef("%s is given %d times, but is not a list", p.key, len(p.values))
		}
		arguments[p.key] = value
	}
	return arguments, nil
}

func (sn *session) read(ctx context.Context) error {
	result, err := sn.client.ReadResource(ctx, sn.operand, client.OnProgress(sn.status.progress))
	switch {
	case err != nil:
		return err
	case sn.json:
		return sn.out.json(result)
	}
	sn.out.resource(result.Contents)
	return nil
}

func (sn *session) prompt(ctx context.Context) error {
	arguments := map[string]string{}
	for _, p := range sn.pairs {
		arguments[p.key] = p.values[0]
		if len(p.values) > 1 { // arguments are text, in which the server reads a JSON array as a list
			list, _ := rawjson.Marshal(p.values)
			arguments[p.key] = string(list)
		}
	}
	result, err := sn.client.GetPrompt(ctx, sn.operand, arguments, client.OnProgress(sn.status.progress))
	switch {
	case err != nil:
		return err
	case sn.json:
		return sn.out.json(result)
	}
	for _, message := range result.Messages {
		if len(result.Messages) > 1 || message.Role != protocol.RoleUser {
			sn.out.line("[" + string(message.Role) + "]")
		}
		sn.out.block(message.Content)
	}
	return nil
}
