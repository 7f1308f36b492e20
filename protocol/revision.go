package protocol

import "slices"

// A Revision names a version of the protocol by its date. Revisions compare
// in order of age with < and >.
type Revision string

// The revisions that this module speaks.
const (
	Revision20241105 Revision = "2024-11-05"
	Revision20250326 Revision = "2025-03-26"
	Revision20250618 Revision = "2025-06-18"
	Revision20251125 Revision = "2025-11-25"
	Revision20260728 Revision = "2026-07-28"

	// Latest is the newest revision, and LatestHandshake the newest that begins with initialize.
	Latest          = Revision20260728
	LatestHandshake = Revision20251125
)

var revisions = [...]Revision{Revision20260728, Revision20251125, Revision20250618, Revision20250326, Revision20241105}

// Revisions returns the supported revisions, newest first.
func Revisions() []Revision { return slices.Clone(revisions[:]) }

// Supported reports whether r is one of [Revisions].
func (r Revision) Supported() bool { return slices.Contains(revisions[:], r) }

// Modern reports whether r is stateless: it has no handshake, and each request
// carries the revision and the client's capabilities.
func (r Revision) Modern() bool { return r >= Revision20260728 }

// HasBatches reports whether r lets an array of messages travel as one.
func (r Revision) HasBatches() bool { return r == Revision20250326 }

// HasMethod reports whether r allows a method. Methods of extensions belong to every revision.
func (r Revision) HasMethod(method string) bool {
	switch method {
	case MethodDiscover, MethodListen, NotificationAcknowledged, MethodGetTask, MethodUpdateTask, MethodCancelTask:
		return r.Modern()
	case MethodInitialize, MethodPing, MethodSubscribe, MethodUnsubscribe, MethodSetLogLevel, NotificationInitialized:
		return !r.Modern()
	case MethodElicit:
		return r >= Revision20250618
	case NotificationElicitationComplete:
		return r == Revision20251125
	}
	return true
}

// Methods of requests.
const (
	MethodDiscover              = "server/discover"
	MethodInitialize            = "initialize"
	MethodPing                  = "ping"
	MethodListTools             = "tools/list"
	MethodCallTool              = "tools/call"
	MethodListResources         = "resources/list"
	MethodListResourceTemplates = "resources/templates/list"
	MethodReadResource          = "resources/read"
	MethodSubscribe             = "resources/subscribe"
	MethodUnsubscribe           = "resources/unsubscribe"
	MethodListPrompts           = "prompts/list"
	MethodGetPrompt             = "prompts/get"
	MethodComplete              = "completion/complete"
	MethodListen                = "subscriptions/listen"
	MethodSetLogLevel           = "logging/setLevel"
	MethodElicit                = "elicitation/create"
	MethodCreateMessage         = "sampling/createMessage"
	MethodListRoots             = "roots/list"
)

// Methods of notifications.
const (
	NotificationInitialized         = "notifications/initialized"
	NotificationCancelled           = "notifications/cancelled"
	NotificationProgress            = "notifications/progress"
	NotificationLog                 = "notifications/message"
	NotificationAcknowledged        = "notifications/subscriptions/acknowledged"
	NotificationToolsChanged        = "notifications/tools/list_changed"
	NotificationPromptsChanged      = "notifications/prompts/list_changed"
	NotificationResourcesChanged    = "notifications/resources/list_changed"
	NotificationResourceUpdated     = "notifications/resources/updated"
	NotificationElicitationComplete = "notifications/elicitation/complete"
)

// Meta is the _meta member of a message or an entry: any JSON, under keys such as "com.example/tenant".
type Meta map[string]any

// The keys of Meta that the protocol defines.
const (
	MetaProgressToken      = "progressToken"
	MetaRevision           = "io.modelcontextprotocol/protocolVersion"
	MetaClientInfo         = "io.modelcontextprotocol/clientInfo"
	MetaClientCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaLogLevel           = "io.modelcontextprotocol/logLevel"
	MetaServerInfo         = "io.modelcontextprotocol/serverInfo"
	MetaSubscriptionID     = "io.modelcontextprotocol/subscriptionId"
)

// The keys of _meta for results that come in pages. They are this module's own.
const (
	MetaWhole = "mcpfunc/whole" // true in a request: do not cut the result, or leave out of a list the tools that search would find
	MetaMore  = "mcpfunc/more"  // in a result that is not the last page: the handle of the next
)

// The keys of _meta for a handler that waits between rounds, which the protocol has no way to cancel. They are this module's own.
const (
	MetaPaused = "mcpfunc/paused" // true in input_required: the server holds the handler until the retry
	MetaCancel = "mcpfunc/cancel" // true in that retry: cancel the call
)

// The keys of _meta for proxies. They are this module's own.
const (
	MetaVia      = "mcpfunc/via"      // in a request for a list: the proxies that it will pass through
	MetaFormless = "mcpfunc/formless" // true in a tool: it is only for a host that has no forms
)
