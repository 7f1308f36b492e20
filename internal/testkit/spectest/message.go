package spectest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mcpfunc/mcpfunc/protocol"
)

// errorDefinitions names the errors that have a definition of their own in some revision.
var errorDefinitions = map[string]string{
	"-32020": "HeaderMismatchError",
	"-32021": "MissingRequiredClientCapabilityError",
	"-32022": "UnsupportedProtocolVersionError",
	"-32042": "URLElicitationRequiredError",
}

func (s *schema) checkMessage(requestMethod string, value any) error {
	batch, isBatch := value.([]any)
	if !isBatch {
		return s.checkOne(requestMethod, value)
	}
	if s.definitions["JSONRPCBatchRequest"] == nil || len(batch) == 0 {
		return errors.New("the batch is empty, or the revision has no batches")
	}
	for i, element := range batch {
		if err := s.checkOne(requestMethod, element); err != nil {
			return fmt.Errorf("element %d: %w", i, err)
		}
		if (at(element, "method") == nil) != (at(batch[0], "method") == nil) {
			return errors.New("the batch mixes requests and responses")
		}
	}
	return nil
}

func (s *schema) checkOne(requestMethod string, value any) error {
	message, _ := value.(object)
	switch {
	case message["method"] != nil:
		return s.checkCall(message)
	case message["error"] != nil && message["result"] != nil:
		return errors.New("the response has both a result and an error")
	case message["error"] != nil:
		return s.checkError(message)
	}
	if err := s.check(value, "JSONRPCResultResponse", "JSONRPCResponse"); err != nil {
		return err
	}
	return s.checkResult(requestMethod, message["result"])
}

func (s *schema) checkCall(message object) error {
	kind := "Notification"
	if _, hasID := message["id"]; hasID {
		kind = "Request"
	}
	name, known := s.methods[fmt.Sprint(message["method"])]
	if known && !strings.HasSuffix(name, kind) {
		return fmt.Errorf("a %s was sent as a %s", name, kind)
	}
	if err := s.check(message, "JSONRPC"+kind); err != nil || !known {
		return err
	}
	return s.check(message, name)
}

func (s *schema) checkError(message object) error {
	// JSON-RPC answers an unreadable request with a null id, for which the older schemas have no form.
	if id, hasID := message["id"]; hasID && id == nil && s.definitions["JSONRPCError"] != nil {
		message["id"] = ""
	}
	return s.check(message, errorDefinitions[fmt.Sprint(at(message, "error", "code"))], "JSONRPCErrorResponse", "JSONRPCError")
}

func (s *schema) checkResult(requestMethod string, result any) error {
	request, known := s.methods[requestMethod]
	name := strings.TrimSuffix(request, "Request") + "Result"
	kind := at(result, "resultType")
	switch modern := s.revision.Modern(); {
	case modern && kind == protocol.ResultInputRequired:
		if known && at(s.definitions[name+"Response"], "properties", "result", "anyOf") == nil {
			return fmt.Errorf("%s cannot be answered with input_required", requestMethod)
		}
		if at(result, "inputRequests") == nil && at(result, "requestState") == nil {
			return errors.New("input_required needs inputRequests or requestState")
		}
		return s.check(result, "InputRequiredResult")
	case !known, modern && kind != protocol.ResultComplete: // an extension's
		return nil
	case at(result, "task") != nil:
		return s.check(result, "CreateTaskResult", name, "EmptyResult")
	}
	return s.check(result, name, "EmptyResult")
}
