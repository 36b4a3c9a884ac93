package toolcrib

import (
	"context"
	"log/slog"
	"strconv"
	"strings"

	"toolcrib/internal/host"
)

// Logger returns a logger that writes to the operator's log. The model does not see it. Attributes
// follow the message as key=value, and the host decides which levels to keep.
func Logger(ctx context.Context) *slog.Logger {
	return slog.New(logHandler{host: host.From(ctx)})
}

// logHandler leaves out the time and the level's name, which the host adds.
type logHandler struct {
	host host.Host
	// attributes is the formatted text of the attributes added by WithAttrs.
	attributes string
	// group is the prefix for the keys of later attributes.
	group string
}

func (logHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h logHandler) WithGroup(name string) slog.Handler {
	if name != "" {
		h.group += name + "."
	}
	return h
}

func (h logHandler) WithAttrs(attributes []slog.Attr) slog.Handler {
	for _, a := range attributes {
		h.attributes += formatAttribute(h.group, a)
	}
	return h
}

func (h logHandler) Handle(_ context.Context, record slog.Record) error {
	line := record.Message + h.attributes
	for a := range record.Attrs {
		line += formatAttribute(h.group, a)
	}
	h.host.Log(hostLevel(record.Level), line)
	return nil
}

func formatAttribute(group string, a slog.Attr) string {
	a.Value = a.Value.Resolve()
	switch {
	case a.Key == "" && a.Value.Any() == nil:
		return ""
	case a.Value.Kind() == slog.KindGroup:
		return logHandler{group: group}.WithGroup(a.Key).WithAttrs(a.Value.Group()).(logHandler).attributes
	}
	value := a.Value.String()
	quoted := strconv.Quote(value)
	hasEscapes := len(quoted) > len(value)+2
	if value == "" || hasEscapes || strings.ContainsAny(value, " =") {
		value = quoted
	}
	return " " + group + a.Key + "=" + value
}

func hostLevel(level slog.Level) host.Level {
	switch {
	case level < slog.LevelInfo:
		return host.Debug
	case level < slog.LevelWarn:
		return host.Info
	case level < slog.LevelError:
		return host.Warn
	}
	return host.Error
}
