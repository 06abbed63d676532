package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

// show prints a result: as JSON if that was asked for, else through plain.
func show[T any](a *app, result T, plain func(io.Writer, T)) error {
	if !a.json {
		plain(display.On(a.stdout), result)
		return nil
	}
	encoder := display.JSON(a.stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// showAll is the body of a command that prints what a method returns.
func showAll[T any](a *app, get func(*orchestrator.Client, context.Context) (T, error), plain func(io.Writer, T)) func(*cobra.Command, []string) error {
	return showOne(a, func(client *orchestrator.Client, ctx context.Context, _ string) (T, error) { return get(client, ctx) }, plain)
}

// showOne is showAll for a method that takes the command's one argument.
func showOne[T any](a *app, get func(*orchestrator.Client, context.Context, string) (T, error), plain func(io.Writer, T)) func(*cobra.Command, []string) error {
	return a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
		result, err := get(client, ctx, optional(args))
		if err != nil {
			return err
		}
		return show(a, result, plain)
	})
}

// stream prints items as read finds them. As JSON they are one array or, with follow, one object a line.
func stream[T any](a *app, follow bool, plain func(io.Writer, T), read func(each func(T)) error) error {
	items := []T{}
	err := read(func(item T) {
		switch {
		case !a.json:
			plain(a.stdout, item)
		case follow:
			_ = display.JSON(a.stdout).Encode(item) // a closed pipe ends the process by itself
		default:
			items = append(items, item)
		}
	})
	if err != nil || !a.json || follow {
		return err
	}
	return show(a, items, nil)
}

func (a *app) warn(text string) { fmt.Fprintln(a.stderr, "coppice:", display.Text(text)) }
