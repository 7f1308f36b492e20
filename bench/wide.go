package main

import (
	"slices"

	"github.com/mcpfunc/mcpfunc/bench/internal/check"
	"github.com/mcpfunc/mcpfunc/bench/internal/wire"
	"github.com/mcpfunc/mcpfunc/bench/workload"
)

func wideTable() table {
	columns := besidePeers("servers")
	columns[0].program = extended
	return table{
		title:   "Wide",
		note:    "CPU is the server's own, per operation. For a union, a mapped type and a protobuf message the peers take plain structs of the same JSON. In the task row mcpgo runs the tasks of 2025-11-25, in a session, with no polling.",
		columns: columns, compare: lead, scenarios: wideScenarios(),
	}
}

func wideScenarios() []scenario {
	twice := row{cpu, 2}
	deep, recursive, maps, prompt, blob, failure := deepCall(), recursiveCall(), mapsCall(), getPrompt(), readBlob(), failingCall()
	layered := layeredCall()
	return []scenario{
		deep.overStdio("deep type", twice),
		recursive.overStdio("recursive type", twice),
		maps.overStdio("maps", twice),
		marshalersCall().overStdio("custom marshalers", twice),
		unionCall().overStdio("a union", twice),
		mappedCall().overStdio("a mapped type", twice),
		protobufCall().overStdio("a protobuf message", twice),
		convertedCall().overStdio("arguments that need converting", twice).unless("refuses them", peers...),
		handwrittenCall().overStdio("hand-written schema", twice),
		blob.overStdio("10 MB blob", twice),
		progressCall().overStdio("10,000 progress reports", twice),
		prompt.overStdio("prompt", twice),
		completeTitle().overStdio("completion", twice),
		failure.overStdio("tool that fails", twice),
		unknownCall().overStdio("error reply to an unknown tool", twice),
		layered.overStdio("call through three middlewares", twice),

		recursive.overHTTP("recursive type", twice),
		maps.overHTTP("maps", twice),
		blob.over(wire.HTTP, 1, "HTTP, 10 MB blob", twice),
		prompt.overHTTP("prompt", twice),
		failure.overHTTP("tool that fails", twice),
		listPerCaller().overHTTP("per-caller list, 50 of 200", twice),
		taskCall(pollTask).overHTTP("task from start to result", twice).
			against(mcpGo, taskCall(awaitTask).over(wire.HandshakeHTTP, busy, "")).unless("has no tasks", goSDK),
	}
}

// wideLoad takes the variants of a request in turn.
func wideLoad(method string, invalid *wire.Params, create func(dice) step) load {
	return load{workload: workload.Wide, warmUp: 320, inputs: variants, invalid: invalid, bind: cycle(method, varied(create)...)}
}

func structuredLoad[Args, Result any](tool workload.Tool, fn func(Args) Result, invalid any, create func(dice) Args) load {
	return wideLoad(toolsCall, new(callOf(tool, invalid)), func(d dice) step {
		args := create(d)
		return step{callOf(tool, args), check.Structured(fn(args))}
	})
}

func deepCall() load {
	invalid := newDice(0).parcel([]workload.Line{{Quantity: 0, Tags: []string{}}})
	return structuredLoad(workload.RelabelTool, workload.Relabel, invalid, func(d dice) workload.Parcel { return d.parcel(d.lines()) })
}

func recursiveCall() load {
	invalid := newDice(0).category(2)
	invalid.Children[0].Children[0].Books = -1
	return structuredLoad(workload.RollUpTool, workload.RollUp, invalid, func(d dice) workload.Category { return d.category(d.between(2, 6)) })
}

func mapsCall() load {
	return structuredLoad(workload.TotalTool, workload.Total, noArguments, dice.stock)
}

func marshalersCall() load {
	return structuredLoad(workload.RenewTool, workload.Renew, noArguments, dice.loans)
}

func ownTypesLoad[T any](tool workload.Tool, fn func(T) T, invalid any, create func(dice) T) load {
	l := structuredLoad(tool, fn, invalid, create)
	l.workload = workload.OwnTypes
	return l
}

func unionCall() load {
	invalid := workload.Batch[workload.Change]{Items: []workload.Change{{Kind: "burn"}}}
	return ownTypesLoad(workload.UndoTool, workload.Undo, invalid, dice.changes)
}

func mappedCall() load {
	secure := func(links workload.Batch[string]) workload.Batch[string] {
		secured, _ := workload.SecureByHand(links) // the dice make valid links
		return secured
	}
	return ownTypesLoad(workload.SecureTool, secure, workload.Batch[string]{Items: []string{":"}}, dice.links)
}

func protobufCall() load {
	invalid := newDice(0).api()
	invalid.Methods[0].Syntax = "COBOL"
	return ownTypesLoad(workload.ReorderTool, workload.Reorder, invalid, dice.api)
}

func convertedCall() load {
	l := wideLoad(toolsCall, structsCall().invalid, func(d dice) step {
		order := sampleOrder()
		order.Lines = d.lines()
		return step{callOf(workload.PriceTool, asModelsWrite(order)), check.Structured(workload.Price(order))}
	})
	l.workload = workload.Structs
	return l
}

func handwrittenCall() load {
	noCard := callOf(workload.PayTool, workload.Payment{Method: "card", Cents: 1})
	return wideLoad(toolsCall, &noCard, func(d dice) step {
		payment := d.payment()
		return step{callOf(workload.PayTool, payment), check.Text(workload.Pay(payment))}
	})
}

func readBlob() load {
	read := step{wire.Params{URI: workload.BlobURI}, check.Blob(workload.BlobURI, workload.Blob())}
	return load{workload: workload.Wide, warmUp: 2, stretch: 2, bind: cycle(resourcesRead, read)}
}

func getPrompt() load {
	return wideLoad("prompts/get", nil, func(d dice) step {
		args := workload.TitleArgs{Title: d.title()}
		return step{wire.Params{Name: workload.ReviewPrompt, Arguments: args}, check.Prompt(workload.Review(args))}
	})
}

func completeTitle() load {
	return wideLoad("completion/complete", nil, func(d dice) step {
		typed := string([]rune(d.title())[:d.IntN(3)])
		return step{wire.Params{
			Ref:      map[string]string{"type": "ref/prompt", "name": workload.ReviewPrompt},
			Argument: map[string]string{"name": "title", "value": typed},
		}, check.Completion(workload.CompleteTitle(typed))}
	})
}

func failingCall() load {
	return wideLoad(toolsCall, nil, func(d dice) step {
		args := workload.TitleArgs{Title: d.title()}
		return step{callOf(workload.BorrowTool, args), check.Failure(workload.OnLoan(args))}
	})
}

func unknownCall() load {
	elsewhere := workload.Catalog()
	return wideLoad(toolsCall, nil, func(d dice) step {
		return step{callOf(elsewhere[d.IntN(len(elsewhere))].Tool, d.terms()), check.InvalidParams}
	})
}

func layeredCall() load {
	add := func(args workload.AddArgs) workload.Sum {
		return workload.Sum{Sum: workload.Add(args).Sum + workload.Layers}
	}
	l := structuredLoad(workload.AddTool, add, noArguments, dice.terms)
	l.workload = workload.Middleware
	return l
}

func listPerCaller() load {
	var steps []step
	for _, branch := range workload.Branches {
		visible := slices.DeleteFunc(workload.Catalog(), func(tool workload.CatalogTool) bool { return !workload.MaySee(branch, tool.Name) })
		steps = append(steps, step{wire.Params{Header: map[string]string{workload.BranchHeader: branch}}, check.ToolList(visible)})
	}
	return load{workload: workload.PerCaller, inputs: len(steps), bind: cycle(toolsList, steps...)}
}
