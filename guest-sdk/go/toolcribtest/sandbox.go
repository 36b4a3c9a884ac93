package toolcribtest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net"
	"strings"

	"toolcrib"
	"toolcrib/internal/host"
)

// sandboxVariable is set by "toolcrib test", to "address/token". The command listens at that address, and
// runs each call that it is sent in the built plugin. A call has its own connection, and a message is a line of JSON.
const sandboxVariable = "TOOLCRIB_TEST_HOST"

type object = map[string]any

// storedValue has no session if it is in the plugin's scope.
type storedValue struct {
	Session *string `json:"session"`
	Key     string  `json:"key"`
	Value   []byte  `json:"value"`
}

// sandboxMessage is a request for the test's HTTP handler, or else the end of the call.
type sandboxMessage struct {
	HTTP *sandboxRequest
	Done *struct {
		Result   sandboxResult
		Events   []json.RawMessage
		Progress []Progress
		Logs     []Log
		State    []storedValue
	}
}

type sandboxRequest struct {
	Method, URL string
	Headers     [][2]string
	Body        []byte
}

// sandboxResult is what "toolcrib call --json" prints.
type sandboxResult struct {
	Status, Message, Instruction string
	AudioURL                     string `json:"audio_url"`
	Data                         json.RawMessage
	Events                       []json.RawMessage
	Error                        *struct{ Message string }
	Attachments                  []struct {
		MIMEType string `json:"mime_type"`
		Data     []byte
		URI      string
		Metadata struct{ Name string }
	}
}

// runInSandbox returns an error only if the command cannot be reached. The tool's own is in the result.
func (c connection) runInSandbox(ctx context.Context, sandbox, name, arguments string) (sandboxResult, error) {
	address, token, _ := strings.Cut(sandbox, "/")
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return sandboxResult{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	call, before := c.Current(), c.exportState()
	outgoing := object{
		"token":     token,
		"tool":      name,
		"arguments": json.RawMessage(arguments),
		"context": object{
			"id":       call.ID,
			"session":  nilIfEmpty(call.Session),
			"turn":     call.Turn,
			"metadata": json.RawMessage(cmp.Or(call.Metadata, "{}")),
		},
		"state":     before,
		"mock_http": c.host.HTTP != nil,
	}
	for encoder, decoder := json.NewEncoder(conn), json.NewDecoder(conn); ; {
		if err := encoder.Encode(outgoing); err != nil {
			return sandboxResult{}, cmp.Or(ctx.Err(), err)
		}
		var incoming sandboxMessage
		if err := decoder.Decode(&incoming); err != nil {
			return sandboxResult{}, cmp.Or(ctx.Err(), err)
		}
		if done := incoming.Done; done != nil {
			for _, event := range done.Events {
				c.Emit(string(event))
			}
			for _, report := range done.Progress {
				c.Progress(report.Done, report.Total, report.Message)
			}
			for _, entry := range done.Logs {
				record(c.host, &c.host.logs, entry)
			}
			c.importState(before, done.State)
			return done.Result, nil
		}
		outgoing = c.answer(ctx, cmp.Or(incoming.HTTP, &sandboxRequest{}))
	}
}

func (c connection) answer(ctx context.Context, sent *sandboxRequest) object {
	request := host.Request{Method: sent.Method, URL: sent.URL, Body: sent.Body}
	for _, h := range sent.Headers {
		request.Headers = append(request.Headers, host.Header{Name: h[0], Value: h[1]})
	}
	response, err := c.Send(ctx, request)
	if err != nil {
		return object{"error": err.Error()}
	}
	headers := [][2]string{}
	for _, h := range response.Headers {
		headers = append(headers, [2]string{h.Name, h.Value})
	}
	// A nil slice would be encoded as null.
	return object{"status": response.Status, "headers": headers, "body": append([]byte{}, response.Body...)}
}

func (c connection) exportState() []storedValue {
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	values := []storedValue{}
	for name, value := range c.host.state {
		if value != nil {
			values = append(values, storedValue{nilIfEmpty(name.session), name.key, value})
		}
	}
	return values
}

// importState commits only what the call changed, so that it does not undo a concurrent call's writes.
func (c connection) importState(before, after []storedValue) {
	for _, stored := range before {
		c.pending[stored.name()] = nil
	}
	for _, stored := range after {
		c.pending[stored.name()] = append([]byte{}, stored.Value...)
	}
	for _, stored := range before {
		if value := c.pending[stored.name()]; value != nil && bytes.Equal(value, stored.Value) {
			delete(c.pending, stored.name())
		}
	}
	c.commit()
}

func (v storedValue) name() stateKey {
	if v.Session == nil {
		return stateKey{key: v.Key}
	}
	return stateKey{*v.Session, v.Key}
}

func nilIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// outcome converts the result to what a native run of the tool returns.
func (r sandboxResult) outcome(tool string) (toolcrib.Output, error) {
	output := toolcrib.Output{Message: r.Message, Instruction: r.Instruction, AudioURL: r.AudioURL}
	if r.Data != nil {
		output.Data = r.Data
	}
	if len(r.Events) > 0 {
		output.ClientEvent = r.Events[0]
	}
	for _, a := range r.Attachments {
		attachment := toolcrib.Attachment{MIMEType: a.MIMEType, Bytes: a.Data, Name: a.Metadata.Name, URI: a.URI}
		output.Attachments = append(output.Attachments, attachment)
	}
	if r.Error != nil {
		output.Message = strings.TrimPrefix(r.Error.Message, tool+": ")
		return toolcrib.Output{}, (*toolcrib.Error)(&output)
	}
	if r.Status != "success" {
		output.Status = r.Status
	}
	return output, nil
}
