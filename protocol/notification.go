package protocol

import (
	"encoding/json"
	"slices"
)

// ListenParams opens a subscriptions/listen stream, and is also its acknowledgement.
type ListenParams struct {
	Filter Filter `json:"notifications"`
	Meta   Meta   `json:"_meta,omitempty"`
}

// A Filter selects change notifications.
type Filter struct {
	Tools     bool     `json:"toolsListChanged,omitempty"`
	Prompts   bool     `json:"promptsListChanged,omitempty"`
	Resources bool     `json:"resourcesListChanged,omitempty"`
	URIs      []string `json:"resourceSubscriptions,omitempty"`
}

// URIParams names a resource to read, to subscribe to or to unsubscribe from, or that was updated.
type URIParams struct {
	URI  string `json:"uri"`
	Meta Meta   `json:"_meta,omitempty"`
}

// CancelledParams withdraws a request.
type CancelledParams struct {
	RequestID ID     `json:"requestId"`
	Reason    string `json:"reason,omitempty"`
	Meta      Meta   `json:"_meta,omitempty"`
}

// ProgressParams reports how far a request has come.
type ProgressParams struct {
	Token    ID      `json:"progressToken"`
	Progress float64 `json:"progress"`
	Total    float64 `json:"total,omitempty"` // 0 if unknown
	Message  string  `json:"message,omitempty"`
	Meta     Meta    `json:"_meta,omitempty"`
}

// LogParams is a log message for the client.
type LogParams struct {
	Level  LogLevel        `json:"level"`
	Logger string          `json:"logger,omitempty"`
	Data   json.RawMessage `json:"data"`
	Meta   Meta            `json:"_meta,omitempty"`
}

// A LogLevel is a syslog severity.
type LogLevel string

// The log levels, least severe first.
const (
	LogDebug     LogLevel = "debug"
	LogInfo      LogLevel = "info"
	LogNotice    LogLevel = "notice"
	LogWarning   LogLevel = "warning"
	LogError     LogLevel = "error"
	LogCritical  LogLevel = "critical"
	LogAlert     LogLevel = "alert"
	LogEmergency LogLevel = "emergency"
)

// Severity ranks l from 1 for debug to 8 for emergency. It is 0 if l is no level.
func (l LogLevel) Severity() int {
	return 1 + slices.Index([]LogLevel{LogDebug, LogInfo, LogNotice, LogWarning, LogError, LogCritical, LogAlert, LogEmergency}, l)
}
