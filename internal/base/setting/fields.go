package setting

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// structFields says where in a struct each key goes, as indexes for fieldAt.
type structFields struct {
	byKey map[string][]int
	// inlineMap, if there is one, takes all other keys.
	inlineMap []int
}

func fieldsOf(t reflect.Type) structFields {
	fields, own := structFields{byKey: map[string][]int{}}, map[string][]int{}
	for f := range t.Fields() {
		tag := strings.Split(f.Tag.Get("yaml"), ",")
		inline, kind := slices.Contains(tag[1:], "inline"), pointedTo(f.Type).Kind()
		embeddedStruct := f.Anonymous && f.Type.Kind() == reflect.Struct
		switch {
		case tag[0] == "-", kind == reflect.Func, kind == reflect.Chan:
		case inline && kind == reflect.Struct && (f.IsExported() || embeddedStruct):
			inner := fieldsOf(pointedTo(f.Type))
			for key, index := range inner.byKey {
				fields.byKey[key] = slices.Concat(f.Index, index)
			}
			if inner.inlineMap != nil {
				fields.inlineMap = slices.Concat(f.Index, inner.inlineMap)
			}
		case !f.IsExported():
		case inline && f.Type.Kind() == reflect.Map:
			fields.inlineMap = f.Index
		default:
			own[Word(cmp.Or(tag[0], f.Name))] = f.Index
		}
	}
	maps.Copy(fields.byKey, own) // As in Go, a struct's own field hides an embedded one.
	return fields
}

// fieldAt is like v.FieldByIndex, but allocates the structs on the way.
func fieldAt(v reflect.Value, index []int) reflect.Value {
	for _, i := range index {
		v = allocate(v).Field(i)
	}
	return v
}

// allocate follows v's pointers, and gives a value to each that is nil.
func allocate(v reflect.Value) reflect.Value {
	for ; v.Kind() == reflect.Pointer; v = v.Elem() {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
	}
	return v
}

func pointedTo(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}
