package tfevents

import (
	"math"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers, named by message and field.
const (
	eventWallTime    = 1
	eventStep        = 2
	eventFileVersion = 3
	eventSummary     = 5
	eventSessionLog  = 7
	sessionStatus    = 1
	summaryValue     = 1
	valueTag         = 1
	valueSimple      = 2
	valueTensor      = 8
	valueMetadata    = 9
	metadataPlugin   = 1
	pluginName       = 1
	tensorDtype      = 1
	tensorStrings    = 8
)

// Enum values.
const (
	statusStart = 1
	dtypeString = 7
)

// AppendStart appends what opens a file: its version, and a mark that tells a
// running TensorBoard to forget what it has read of step and later ones.
func AppendStart(b []byte, now time.Time, step int) []byte {
	b = frame(appendString(openEvent(b, now, 0), eventFileVersion, "brain.Event:2"), len(b))
	status := appendVarint(nil, sessionStatus, statusStart)
	return frame(appendMessage(openEvent(b, now, step), eventSessionLog, status), len(b))
}

// AppendScalar appends one point of the curve named tag. The format keeps it as
// a float32.
func AppendScalar(b []byte, now time.Time, step int, tag string, value float64) []byte {
	start := len(b)
	size := protowire.SizeTag(valueTag) + protowire.SizeBytes(len(tag)) + protowire.SizeTag(valueSimple) + protowire.SizeFixed32()
	b = openEvent(b, now, step)
	b = openMessage(b, eventSummary, protowire.SizeTag(summaryValue)+protowire.SizeBytes(size))
	b = openMessage(b, summaryValue, size)
	b = appendString(b, valueTag, tag)
	b = protowire.AppendTag(b, valueSimple, protowire.Fixed32Type)
	b = protowire.AppendFixed32(b, math.Float32bits(float32(value)))
	return frame(b, start)
}

// TensorBoard renders text as Markdown. Inside an HTML block it does not, which
// leaves only the characters of HTML to escape.
var htmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\n", "<br>")

// AppendText appends text under tag, to be shown as it is.
func AppendText(b []byte, now time.Time, step int, tag, text string) []byte {
	text = "<p>" + htmlEscaper.Replace(strings.ToValidUTF8(text, "\uFFFD")) + "</p>"
	value := appendString(nil, valueTag, tag)
	value = appendMessage(value, valueMetadata, appendMessage(nil, metadataPlugin, appendString(nil, pluginName, "text")))
	value = appendMessage(value, valueTensor, appendString(appendVarint(nil, tensorDtype, dtypeString), tensorStrings, text))
	return frame(appendMessage(openEvent(b, now, step), eventSummary, appendMessage(nil, summaryValue, value)), len(b))
}

// openEvent appends a blank record header and the fields that every event has.
func openEvent(b []byte, now time.Time, step int) []byte {
	var header [headerBytes]byte
	b = protowire.AppendTag(append(b, header[:]...), eventWallTime, protowire.Fixed64Type)
	b = protowire.AppendFixed64(b, math.Float64bits(float64(now.UnixMicro())/1e6))
	return appendVarint(b, eventStep, uint64(step))
}

func openMessage(b []byte, field protowire.Number, size int) []byte {
	return appendKeyed(b, field, protowire.BytesType, uint64(size))
}

func appendMessage(b []byte, field protowire.Number, message []byte) []byte {
	return append(openMessage(b, field, len(message)), message...)
}

func appendString(b []byte, field protowire.Number, s string) []byte {
	return append(openMessage(b, field, len(s)), s...)
}

func appendVarint(b []byte, field protowire.Number, v uint64) []byte {
	return appendKeyed(b, field, protowire.VarintType, v)
}

func appendKeyed(b []byte, field protowire.Number, kind protowire.Type, v uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, field, kind), v)
}
