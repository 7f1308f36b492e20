package protocol

import "encoding/json"

// The names of the tasks extension, with which a modern request returns at once and is polled for its result.
const (
	ExtensionTasks = "io.modelcontextprotocol/tasks" // its key among the capabilities' Extensions
	ResultTask     = "task"                          // the resultType of a request that became a task

	MethodGetTask    = "tasks/get"
	MethodUpdateTask = "tasks/update"
	MethodCancelTask = "tasks/cancel"
	NotificationTask = "notifications/tasks"
)

// MetaProgress is this module's own key in the _meta of a running task. It holds the latest progress and total.
const MetaProgress = "mcpfunc/progress"

// A CreateTaskResult is the reply to a request that has become a task.
type CreateTaskResult Task

// A Task is the state of a request that runs on after its reply. It is the
// result of tasks/get, and the params of a status notification.
type Task struct {
	ID                 string     `json:"taskId"`
	Status             TaskStatus `json:"status"`
	StatusMessage      string     `json:"statusMessage,omitempty"`
	CreatedAt          string     `json:"createdAt"`     // in ISO 8601 form
	LastUpdatedAt      string     `json:"lastUpdatedAt"` // in ISO 8601 form
	TTLMillis          *int64     `json:"ttlMs"`         // from CreatedAt; nil if it never expires
	PollIntervalMillis int64      `json:"pollIntervalMs,omitempty"`

	Questions Questions       `json:"inputRequests,omitempty"` // with TaskInputRequired
	Result    json.RawMessage `json:"result,omitempty"`        // with TaskCompleted
	Error     *Error          `json:"error,omitempty"`         // with TaskFailed
	Meta      Meta            `json:"_meta,omitempty"`
}

// A TaskStatus says how far a task has come.
type TaskStatus string

// The statuses. The last three are final. A tool that reports an error has completed, not failed.
const (
	TaskWorking       TaskStatus = "working"
	TaskInputRequired TaskStatus = "input_required"
	TaskCompleted     TaskStatus = "completed"
	TaskFailed        TaskStatus = "failed"
	TaskCancelled     TaskStatus = "cancelled"
)

// TaskParams names a task to get, update or cancel.
type TaskParams struct {
	ID      string                     `json:"taskId"`
	Answers map[string]json.RawMessage `json:"inputResponses,omitempty"` // in an update
	Meta    Meta                       `json:"_meta,omitempty"`
}
