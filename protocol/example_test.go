package protocol_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/mcpfunc/mcpfunc/protocol"
)

func Example() {
	var result protocol.CallToolResult
	if err := json.Unmarshal([]byte(`{"content":[{"type":"resource_link","uri":"book://1","name":"Emma"}]}`), &result); err != nil {
		log.Fatal(err)
	}
	for _, block := range result.Content {
		if link, ok := block.(protocol.ResourceLink); ok {
			fmt.Println(link.Name, "is at", link.URI)
		}
	}
	// Output: Emma is at book://1
}
