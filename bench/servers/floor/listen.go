package main

import (
	"io"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/mcpfunc/mcpfunc/bench/workload"
)

// listeners has a channel for each stream. All are taken to watch the one resource.
var listeners sync.Map

func touchOrCollect(args workload.TouchArgs) string {
	if args.URI == "" {
		return workload.Collect()
	}
	for changed := range listeners.Range {
		changed.(chan struct{}) <- struct{}{}
	}
	return workload.Done
}

func listen(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID int64 `json:"id"`
	}
	if err := json.UnmarshalRead(r.Body, &request, unchecked); err != nil {
		return
	}
	meta := `","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":` + string(encode(request.ID)) + "},"
	const start, end = `data: {"jsonrpc":"2.0","method":"notifications/`, "}}\n\n"
	event := start + "subscriptions/acknowledged" + meta + `"notifications":{"resourceSubscriptions":["` + workload.WatchedURI + `"]}` + end
	updated := start + "resources/updated" + meta + `"uri":"` + workload.WatchedURI + `"` + end

	changed := make(chan struct{}, 1)
	listeners.Store(changed, nil)
	defer listeners.Delete(changed)
	w.Header().Set("Content-Type", "text/event-stream")
	for ; ; event = updated {
		_, _ = io.WriteString(w, event) // the context ends when the client has gone
		w.(http.Flusher).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
