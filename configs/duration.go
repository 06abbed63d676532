package configs

import "time"

// Duration is a time.Duration that is written as text, such as "30m".
type Duration time.Duration

func (d Duration) String() string {
	text := time.Duration(d).String()
	switch {
	case d == 0:
		return text
	case time.Duration(d)%time.Hour == 0:
		return text[:len(text)-len("0m0s")]
	case time.Duration(d)%time.Minute == 0:
		return text[:len(text)-len("0s")]
	}
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
