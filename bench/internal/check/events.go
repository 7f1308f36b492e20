package check

import (
	"encoding/json"
	"fmt"
	"slices"
)

type eventParams struct {
	Meta struct {
		SubscriptionID json.RawMessage `json:"io.modelcontextprotocol/subscriptionId"`
	} `json:"_meta"`
	URI           string
	Notifications struct{ ResourceSubscriptions []string }
}

// Acknowledged expects the first message of a listen stream that subscribed to uri.
func Acknowledged(uri string) Message {
	return event("notifications/subscriptions/acknowledged", func(params eventParams) bool {
		return slices.Equal(params.Notifications.ResourceSubscriptions, []string{uri})
	})
}

// Updated expects a listen stream to report a change to uri.
func Updated(uri string) Message {
	return event("notifications/resources/updated", func(params eventParams) bool { return params.URI == uri })
}

func event(method string, namesResource func(eventParams) bool) Message {
	return func(body []byte, id string) error {
		message, err := open(body, "")
		if err != nil {
			return err
		}
		var params eventParams
		if message.Method != method || json.Unmarshal(message.Params, &params) != nil ||
			string(params.Meta.SubscriptionID) != id || !namesResource(params) {
			return fmt.Errorf("want %s for the resource of subscription %s, got %.300s", method, id, body)
		}
		return nil
	}
}

// Progress is a report as it is sent.
type Progress struct {
	ProgressToken   string
	Progress, Total float64
	Message         string
}

// Verify expects body to be the notification of p.
func (p Progress) Verify(body []byte) error {
	message, err := open(body, "")
	var got Progress
	if err == nil && (message.Method != "notifications/progress" || json.Unmarshal(message.Params, &got) != nil || got != p) {
		return fmt.Errorf("want the report %+v, got %.300s", p, body)
	}
	return err
}
