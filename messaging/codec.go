package messaging

import (
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/s2"
)

// Records are CBOR, not JSON, because paths, task ids and variables may hold
// any bytes. They are compressed because expanded task lists repeat themselves.
var (
	encoder = must(cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.EncMode())
	decoder = must(cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32}.DecMode())
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encode[T any](value T) ([]byte, error) {
	plain, err := encoder.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("encode %T: %w", value, err)
	}
	return s2.Encode(nil, plain), nil //nolint:staticcheck // its successor takes no block as large as a task file
}

func decode[T any](data []byte) (value T, err error) {
	plain, err := s2.Decode(nil, data)
	if err == nil {
		err = decoder.Unmarshal(plain, &value)
	}
	if err != nil {
		return value, fmt.Errorf("decode %T: %w", value, err)
	}
	return value, nil
}
