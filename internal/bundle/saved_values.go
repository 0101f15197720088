package bundle

import (
	"bytes"
	"encoding/json"
	"fmt"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/planrun/planrun/engine"
)

// refKey marks a stored [engine.OutputRef]. A plan writes one so too, so no other params have that form.
const refKey = "$output"

// savedValues reads numbers as Nickel's are read, with their spelling.
type savedValues map[string]any

func (v *savedValues) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode((*map[string]any)(v))
}

// savedObject reads numbers as a manifest's are read, as int64 or float64.
type savedObject map[string]any

func (o *savedObject) UnmarshalJSON(data []byte) error {
	return kjson.Unmarshal(data, (*map[string]any)(o))
}

func saveRef(value any) any {
	if ref, is := value.(engine.OutputRef); is {
		return map[string]any{refKey: map[string]any{"step": ref.Step, "key": ref.Key}}
	}
	return value
}

func openRef(value any) any {
	record, _ := value.(map[string]any)
	if ref, is := record[refKey].(map[string]any); is {
		return engine.OutputRef{Step: fmt.Sprint(ref["step"]), Key: fmt.Sprint(ref["key"])}
	}
	return value
}

// mapRecord copies a record, passing each value in it through change, innermost first.
func mapRecord(record map[string]any, change func(any) any) map[string]any {
	if record == nil {
		return nil
	}
	fields := make(map[string]any, len(record))
	for key, field := range record {
		fields[key] = mapValue(field, change)
	}
	return fields
}

func mapValue(value any, change func(any) any) any {
	switch value := value.(type) {
	case map[string]any:
		return change(mapRecord(value, change))
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapValue(item, change)
		}
		return items
	}
	return change(value)
}
