package files

// Whole returns the content of a regular file at an absolute path, unless screens hides it.
func Whole(path string, screens func(named, target string) bool) ([]byte, error) {
	return files{screens: screens}.readWhole(path)
}
