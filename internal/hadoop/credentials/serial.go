package credentials

import "fmt"

// A JCEKS store holds each secret as a serialized Java object with no length
// before it, so even skipping one takes a parser. This one knows the few
// constructs that sealed keys use: plain objects, strings and byte arrays.

const (
	streamHeader = 0xACED0005
	firstHandle  = 0x7E0000

	tagNull      = 0x70
	tagReference = 0x71
	tagClass     = 0x72
	tagObject    = 0x73
	tagString    = 0x74
	tagArray     = 0x75
	tagEndBlock  = 0x78

	maxNesting = 16
)

// input reads big-endian fields. After the first error all reads give zero.
type input struct {
	data   []byte
	offset int
	err    error
}

func (in *input) fail(format string, args ...any) {
	if in.err == nil {
		in.err = fmt.Errorf("at offset %d: %s", in.offset, fmt.Sprintf(format, args...))
	}
}

func (in *input) take(n uint64) []byte {
	if n > uint64(len(in.data)-in.offset) {
		in.fail("the store ends within an entry")
	}
	if in.err != nil {
		return nil
	}
	in.offset += int(n)
	return in.data[in.offset-int(n) : in.offset]
}

func (in *input) number(size uint64) (n uint64) {
	for _, b := range in.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (in *input) text() string { return string(in.take(in.number(2))) }

// javaObject maps the names of an object's fields, inherited ones included.
type javaObject map[string]any

type javaClass struct {
	name   string
	fields []string // Those of superclasses first, as the stream has their values.
}

type javaStream struct {
	*input
	handles []any
}

func readJavaObject(in *input) javaObject {
	if in.number(4) != streamHeader {
		in.fail("no serialized object")
	}
	object, _ := (&javaStream{input: in}).read(0).(javaObject)
	return object
}

func (s *javaStream) read(depth int) any {
	if depth > maxNesting {
		s.fail("objects are nested more than %d deep", maxNesting)
	}
	switch tag := s.number(1); tag {
	case tagNull:
	case tagReference:
		if index := s.number(4) - firstHandle; index < uint64(len(s.handles)) {
			return s.handles[index]
		}
		s.fail("a reference to nothing")
	case tagString:
		return s.remember(s.text())
	case tagClass:
		return s.readClass(depth)
	case tagArray:
		if class, _ := s.read(depth + 1).(*javaClass); class == nil || class.name != "[B" {
			s.fail("an array of other than bytes")
		}
		return s.remember(s.take(s.number(4)))
	case tagObject:
		class, _ := s.read(depth + 1).(*javaClass)
		if class == nil {
			s.fail("an object without a class")
			return nil
		}
		object := javaObject{}
		s.remember(object)
		for i := 0; i < len(class.fields) && s.err == nil; i++ {
			object[class.fields[i]] = s.read(depth + 1)
		}
		return object
	default:
		s.fail("unknown serialization tag %#x", tag)
	}
	return nil
}

func (s *javaStream) readClass(depth int) *javaClass {
	// Sealed keys have four fields; the limit keeps inheritance from multiplying them.
	const maxFields = 64
	class := &javaClass{name: s.text()}
	s.take(8 + 1) // The version and the flags.
	s.remember(class)
	var fields []string
	for count := s.number(2); count > 0 && s.err == nil; count-- {
		if kind := s.number(1); kind != 'L' && kind != '[' {
			s.fail("a field of primitive type")
		}
		fields = append(fields, s.text())
		s.read(depth + 1) // The field's type.
	}
	if s.number(1) != tagEndBlock {
		s.fail("a class with annotations")
	}
	if super, ok := s.read(depth + 1).(*javaClass); ok {
		class.fields = append(class.fields, super.fields...)
	}
	class.fields = append(class.fields, fields...)
	if len(class.fields) > maxFields {
		s.fail("a class with more than %d fields", maxFields)
	}
	return class
}

func (s *javaStream) remember(value any) any {
	s.handles = append(s.handles, value)
	return value
}
