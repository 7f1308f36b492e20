package workload

import "errors"

// ReserveArgs are the arguments of the call that asks a question.
type ReserveArgs struct {
	Title string `json:"title" doc:"The book to reserve."`
}

// Question is what the user is asked.
func (args ReserveArgs) Question() string { return "Whom shall we keep “" + args.Title + "” for?" }

// Collector is the user's answer.
type Collector struct {
	Name string `json:"name" doc:"Who will collect it."`
	Text bool   `json:"text" doc:"Whether to send a text when it is ready."`
}

// CollectorFrom checks an answer by hand, for a framework that leaves it as a map.
func CollectorFrom(action string, content map[string]any) (Collector, error) {
	name, hasName := content["name"].(string)
	text, hasText := content["text"].(bool)
	if action != "accept" || !hasName || !hasText {
		return Collector{}, errors.New("the form was not filled in")
	}
	return Collector{name, text}, nil
}

// Reservation is the result of [Reserve].
type Reservation struct {
	Title string    `json:"title"`
	For   Collector `json:"for"`
}

// Reserve finishes the call once the question is answered.
func Reserve(args ReserveArgs, collector Collector) Reservation {
	return Reservation{args.Title, collector}
}
