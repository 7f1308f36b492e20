package hosted_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/mcpfunc/mcpfunc/client/toolset/hosted"
)

func ExampleTool() {
	entry, err := json.Marshal(hosted.Tool{
		Label:    "shop",
		URL:      "https://shop.example.com/mcp",
		Approval: hosted.Approval{Never: hosted.Filter{Names: []string{"search_books"}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(entry))
	// Output: {"type":"mcp","server_label":"shop","server_url":"https://shop.example.com/mcp","require_approval":{"never":{"tool_names":["search_books"]}}}
}

func ExampleRequests() {
	data := []byte(`{"object":"response","output":[
		{"type":"mcp_approval_request","id":"r1","server_label":"shop","name":"order_book","arguments":"{}"}]}`)

	requests, err := hosted.Requests(data) // a response, or one event of a stream
	if err != nil {
		log.Fatal(err)
	}
	var input []hosted.Answer // for the next request
	for _, r := range requests {
		if r.Label == "shop" && r.Name == "restock" {
			input = append(input, r.Approve())
		} else {
			input = append(input, r.Reject("Ask a person."))
		}
	}

	encoded, _ := json.Marshal(input)
	fmt.Println(string(encoded))
	// Output: [{"type":"mcp_approval_response","approval_request_id":"r1","approve":false,"reason":"Ask a person."}]
}
