package protocol_test

import (
	"fmt"
	"log"

	"github.com/mcpfunc/mcpfunc/protocol"
)

// One result serves every revision: a client that knows no links gets text.
func Example() {
	request, failure := protocol.ParseMessage([]byte(`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"find"}}`))
	if failure != nil {
		log.Fatal(failure)
	}
	result := &protocol.CallToolResult{Content: protocol.Blocks{protocol.ResourceLink{URI: "book://1", Name: "Emma"}}}
	for _, revision := range []protocol.Revision{protocol.Latest, protocol.Revision20241105} {
		reply, err := revision.Encoder().AppendResult(nil, request.ID, result)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(string(reply))
	}
	// Output:
	// {"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"resource_link","uri":"book://1","name":"Emma"}],"resultType":"complete"}}
	// {"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"Emma <book://1>"}]}}
}
