package toolcrib

import (
	"encoding/json"
	"errors"
	"fmt"
	"unsafe"

	"toolcrib/internal/registry"
	"toolcrib/internal/schema"
)

// Output is a tool's result, for when text or data alone is not enough. Every field is optional.
type Output struct {
	// Message is text for the model.
	Message string
	// Data is a structured result. It is encoded as JSON.
	Data any
	// Attachments are images, sounds and files that go with the result.
	Attachments []Attachment
	// Status is what the model sees instead of "success", such as "queued".
	Status string
	// Instruction tells the model how to word its next reply.
	Instruction string
	// ClientEvent goes to the client's interface once the call has succeeded. It must encode as a
	// JSON object.
	ClientEvent any
	// AudioURL is the URL of audio for the client to play.
	AudioURL string

	_ struct{} // Forces keyed literals, so that fields can be added.
}

// DecodeData decodes Data, as JSON, into the value that target points to. Use it on another tool's
// result. It returns an error if there is no data, or if the data does not decode into the target.
func (o Output) DecodeData(target any) (err error) {
	if o.Data == nil {
		return errors.New("the result has no data")
	}
	text, isJSON := o.Data.(json.RawMessage)
	if !isJSON {
		text, err = schema.Marshal(o.Data)
	}
	if err == nil {
		err = json.Unmarshal(text, target)
	}
	if err != nil {
		return fmt.Errorf("cannot decode the result's data: %w", err)
	}
	return nil
}

// Attachment is an image, a sound or a file that goes with a result.
type Attachment struct {
	// MIMEType is the kind of content, such as "image/png".
	MIMEType string
	// Bytes is the content.
	Bytes []byte
	// Name is an optional file name to show.
	Name string
	// URI optionally says where the content came from.
	URI string

	_ struct{}
}

// Error is an error that carries data, an instruction or any other part of an [Output] as well as a
// message. If it is wrapped, the model gets the outermost error's text and this one's other fields.
type Error Output

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// resultOf converts what a tool's function returned. Its own error means that encoding failed.
func resultOf(value any, failure error) (registry.Result, error) {
	if failure != nil {
		return failedResult(failure)
	}
	switch value := value.(type) {
	case string:
		return registry.Result{Message: &value}, nil
	case struct{}:
		return registry.Result{}, nil
	case Output:
		return value.result()
	case *Output:
		if value != nil {
			return value.result()
		}
	}
	data, err := encode(value)
	switch {
	case err != nil || data == "null":
		return registry.Result{}, err
	case data[0] == '"':
		message := new(string)
		return registry.Result{Message: message}, json.Unmarshal([]byte(data), message)
	}
	return registry.Result{Data: data}, nil
}

func failedResult(failure error) (registry.Result, error) {
	var output Output
	var detailed *Error
	if errors.As(failure, &detailed) {
		output = Output(*detailed)
	}
	output.Message = failure.Error()
	result, err := output.result()
	if err != nil {
		return result, fmt.Errorf("%w (the tool failed with: %s)", err, output.Message)
	}
	result.Failed = true
	return result, nil
}

func (o *Output) result() (result registry.Result, err error) {
	if o.Message != "" {
		result.Message = &o.Message
	}
	if o.Data != nil {
		if result.Data, err = encode(o.Data); err != nil {
			return result, fmt.Errorf("Data: %w", err)
		}
	}
	for _, a := range o.Attachments {
		attachment := registry.Attachment{MIMEType: a.MIMEType, Bytes: a.Bytes, URI: a.URI}
		if a.Name != "" {
			attachment.Metadata, _ = encode(registry.AttachmentMetadata{Name: a.Name})
		}
		result.Attachments = append(result.Attachments, attachment)
	}
	if o.Status == "" && o.Instruction == "" && o.AudioURL == "" && o.ClientEvent == nil {
		return result, nil
	}
	metadata := registry.ResultMetadata{Status: o.Status, Instruction: o.Instruction, AudioURL: o.AudioURL}
	if o.ClientEvent != nil {
		if metadata.ClientEvent, err = encodeEvent(o.ClientEvent); err != nil {
			return result, fmt.Errorf("ClientEvent: %w", err)
		}
	}
	result.Metadata, err = encode(metadata)
	return result, err
}

// encode returns value as JSON. Nothing else refers to the bytes, so unsafe.String can safely avoid
// copying a large result.
func encode(value any) (string, error) {
	text, err := schema.Marshal(value)
	return unsafe.String(unsafe.SliceData(text), len(text)), err
}

func encodeEvent(event any) (json.RawMessage, error) {
	text, err := schema.Marshal(event)
	if err == nil && !schema.IsObject(text) {
		return nil, fmt.Errorf("an event must encode as a JSON object, but this %T does not", event)
	}
	return text, err
}
